"""Env packages choose their API by this number."""

VERSION = "0.15.7"
