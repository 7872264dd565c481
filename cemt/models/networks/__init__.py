"""The networks that cemt can train. Each is a plain `torch.nn.Module` in a file of its own.

A network is built with the keyword `inputs`, the number of features of a row. Its `forward` maps `features`
of [sentences, length, inputs] and a boolean `mask` of [sentences, length] to logits of [sentences, length].
The mask is false for padding, which is at the end. At sentence level the length is 1.
"""
