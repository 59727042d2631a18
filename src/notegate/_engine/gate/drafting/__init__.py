"""Every write: the Draft, and the parts that it is made of."""
