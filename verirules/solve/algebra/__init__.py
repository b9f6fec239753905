"""Deciding integer goals by algebra: words are polynomials in their pieces, and wrapping is a floor."""
