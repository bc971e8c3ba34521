# Every rule of the real study, offline, on generated phantoms. Laid over config.yaml.

download: false
datasets: [phantoms]
phantoms:
  phantoms: { count: 96, diameter: 384, seed: 0 }

budget: demo

playout:
  experiments:
    idrid: null
    diaretdb1: null
    phantoms:
      dataset: phantoms
  ablation:
    experiment: phantoms

basu:
  diagnosis: { dataset: phantoms, rate: 0.0005 }

budgets:
  demo:
    playout:
      diameter: 384
      widths: [16, 16, 32, 32]
      global_kernel: 5
      patch: 64
      batch: 6
      iterations: 80
      validation_patches: 48
      stages:
        likelihood: { epochs: 4, rate: 1, decay_every: 20 }
        kappa: { epochs: 5, rate: 1, decay_every: 4 }
        crf: { epochs: 2, rate: 0.01, decay_every: 20 }
    dcnn: { side: 160, widths: [8, 16, 16, 32], dense: 32, epochs: 40 }
