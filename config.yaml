# The real study. Override any key with `--config key=value` or `--configfile FILE`;
# files merge key by key, and null switches off an experiment, a network or an extra dataset.
# "Ours" marks a value that the paper leaves open.

study: full # or demo, or release; results go to results/<study>/

data_dir: data # holds the folders idrid, drive, diaretdb1, e-ophtha, hrf, chase_db1 and deepdrid
download: true # false: never use the network
sources: {} # ARCHIVE: URL, for another address; docs/datasets.md names the archives
datasets: [idrid-lesions, idrid-grading, drive, diaretdb1, e-ophtha, hrf, chase_db1, deepdrid]
phantoms: {} # synthetic datasets; see workflow/studies/demo.yaml

own_datasets: {} # docs/own-data.md; for example, clinic: { sheet: clinic/photographs.xlsx }
other_tools: {} # masks to score; for example, theirs: { dataset: drive, masks: { vessels: DIR } }

parts: [playout, basu, compact] # what the default target takes in
budget: auto # one of `budgets` below; auto is full with a GPU and reduced without
device: auto # cpu, cuda, or mps for Apple's GPUs
gpus_per_job: 1 # above 1, a training job runs that many processes, each with a batch
cluster: { account: null, partition: null, gpu_partition: null } # docs/clusters.md
tta: false # score the networks on the mean of four mirrored and scaled copies

seed: 0
extra_seeds: [1, 2] # trained only by the target `seeds`
split_seed: 0 # draws the validation photographs

playout:
  experiments:
    idrid:
      dataset: idrid-lesions
    diaretdb1: # the paper's protocol; each extra dataset joins in if it is there
      dataset: diaretdb1
      extra:
        idrid-lesions: { count: 17 } # stands in for the authors' private photographs
        e-ophtha: { count: 18, healthy: true }

  networks: # each change to the U-Net is on unless it is switched off here
    playout:
      last_stage: crf
    unet2: &plain
      auxiliary_head: false
      residual_blocks: false
      mixed_pooling: false
      dense_pooling: false
      global_convolution: false
    unet:
      <<: *plain
      two_decoders: false

  ablation: # the target `ablation` trains one network for each entry
    experiment: idrid
    without:
      - [residual_blocks]
      - [mixed_pooling]
      - [dense_pooling]
      - [global_convolution]
      - [residual_blocks, mixed_pooling, dense_pooling, global_convolution]

  lesion_share: 0.6 # of the patches are drawn around a lesion (ours)
  glare_share: 0.15 # and these around the brightest healthy spots, mostly the disc (ours)
  augmentation: # the largest change of each kind (ours)
    flips: true
    translation: 0.25 # of the patch
    rotation: 180 # degrees
    shear: 8 # degrees
    scale: 0.15
    elastic: 1 # pixels
    brightness: 0.05
    contrast: 0.2
    gamma: 0.15
    saturation: 0.05
    value: 0.05
    camera: 0 # blur, noise and compression are not among the paper's
  costs: { bright: 1, red: 1, auxiliary: 0.02 } # ours
  adadelta: { rho: 0.95, weight_decay: 0.0005 }
  crf: # ours; deviations of the Gaussian kernels
    iterations: 5
    appearance_pixels: 16
    appearance_colour: 8
    smoothness_pixels: 1

basu: # docs/configuration.md lists each method's settings; {} keeps the published ones
  vessels: {}
  disc: {}
  exudates: {}
  diagnosis: { dataset: idrid-grading, batch: 8, rate: 0.0001 }

compact: # modern networks, and your own; docs/configuration.md explains their keys
  score_shipped: true
  networks:
    drive-vessels:
      data: { dataset: drive }
      outputs: [vessels]
      view: { diameter: 1072, light_window: 0.3 }
      patch: 160
      lesion_share: 0.3
      glare_share: 0.05
      augmentation: { translation: 0.1, scale: 0.15, elastic: 2, camera: 0.03 }
      batch: 6
      iterations: 200
      epochs: 20
      rate: 0.001
      looks: 4
      validation_patches: 96

cohort: # the target `cohort` runs `fundusflow analyze` in shards, into results/<study>/cohort
  inputs: [] # files and folders
  shard_size: 500 # about the most photographs in a job
  tasks: null # all
  method: learned
  models: []
  probabilities: false
  ignore_quality: false

budgets:
  full: # the papers' schedules, for a GPU
    playout:
      view: { diameter: 1416 } # of the field of view, in pixels: DIARETDB1's own
      widths: [32, 64, 128, 256, 512] # ours
      global_kernel: 15
      patch: 400
      batch: 2
      iterations: 1000 # in an epoch
      validation_patches: 128
      stages: # the rate is divided by 10 after each `decay_every` epochs
        likelihood: { epochs: 40, rate: 1, decay_every: 20 }
        kappa: { epochs: 20, rate: 0.1, decay_every: 20 }
        crf: { epochs: 5, rate: 0.01, decay_every: 20 }
    dcnn: { side: 300, widths: [64, 128, 256, 512], dense: 1024, epochs: 100 }
    compact_epochs_factor: 4

  reduced: # for two CPU cores
    playout:
      view: { diameter: 1024 }
      widths: [16, 16, 32, 48, 64]
      global_kernel: 5
      patch: 128
      batch: 6
      iterations: 200
      validation_patches: 192
      stages:
        likelihood: { epochs: 4, rate: 0.2, decay_every: 20 }
        kappa: { epochs: 16, rate: 0.2, decay_every: 12 }
        crf: { epochs: 2, rate: 0.02, decay_every: 20 }
    dcnn: { side: 300, widths: [8, 16, 32, 64], dense: 128, epochs: 30 }
    compact_epochs_factor: 1
