"""Every read: the Reader, and the parts that it is made of."""
