"""The signature and meaning of each opcode, and how Mesa's releases differ."""
