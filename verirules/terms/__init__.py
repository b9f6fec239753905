"""An interned graph of bit-vector and float terms. It knows nothing of NIR."""
