# @package _global_
# One model for each level.
