# @package _global_
# Every table and figure of the paper, beside the usual run.
study: true
