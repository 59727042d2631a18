"""Masks: the parts of a text that no agent sees."""
