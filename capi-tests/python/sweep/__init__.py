"""Calls every function of paimon.h with one argument spoiled at a time."""
