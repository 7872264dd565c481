"""The words and sentences of prose, as several checks read them."""
