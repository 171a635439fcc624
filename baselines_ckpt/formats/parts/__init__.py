"""What several formats are made of: our record, arrays as bytes, zips, compression and the limits on size."""
