"""Reading and writing files, with no knowledge of what they hold.

`reading` reads lines of text, and `atomic` writes files that appear only when complete. `arrays` and `json`
are the two formats that cemt saves its data in. `digests` hashes files, `paths` handles their names, and
`strings` converts the Arrow strings that lines are read into.
"""
