"""Inputs: how they are generated, kept and recognized."""
