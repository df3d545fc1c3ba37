"""Bindings of the parts of paimon.h that only the tests call from Python."""
