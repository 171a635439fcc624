"""A description joined to its weights: the Policy that back ends translate."""
