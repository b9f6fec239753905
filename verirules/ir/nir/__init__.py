"""NIR as `nir_print_shader` prints it."""
