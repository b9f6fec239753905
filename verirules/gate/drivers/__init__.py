"""Which drivers of a Mesa tree turn a rule on, as far as their option tables tell. No verdict rests on it."""
