"""Sampled values become functions: bases, penalised and pooled fits, and corrections."""
