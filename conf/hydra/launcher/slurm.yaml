# A job array, with one task for each rank. submitit_slurm has more keys, such as partition and mem_gb.
defaults:
  - submitit_slurm

name: cemt-${now:%Y-%m-%d_%H-%M-%S_%f}  # Ctrl-C cancels the jobs of this name.
submitit_folder: ${hydra.sweep.dir}/slurm
nodes: ${trainer.num_nodes}
tasks_per_node: ${trainer.devices}
gpus_per_node: ${gpus:${trainer.accelerator},${trainer.devices}}
cpus_per_task: 2
max_num_timeout: 20
additional_parameters:
  requeue: true
