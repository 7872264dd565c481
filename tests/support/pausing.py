"""A plug-in that pauses a run after its second epoch. Unlike a patch, it reaches spawned ranks."""

from support.jobs import watch

watch(pause=2)
