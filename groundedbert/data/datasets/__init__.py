"""Readers for labelled examples, captioned photos and the other data sets that training and evaluation use."""
