"""Drawing and writing results that are already computed: in the terminal, as pages, and as files."""
