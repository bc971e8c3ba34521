# Every rule of the real study, offline, on generated phantoms. Laid over config.yaml.

download: false
datasets: [phantoms, phantoms-other]
phantoms:
  phantoms: { count: 160, diameter: 384, seed: 0 }
  phantoms-other: { count: 48, diameter: 448, seed: 1 }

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
  diagnosis: { dataset: phantoms, rate: 0.001 }

compact:
  score_shipped: false
  networks:
    drive-vessels: null
    everything:
      data: { dataset: phantoms, extra: { phantoms-other: { count: 0 } } }
      grade_on: phantoms-other
      outputs: [ma, he, ex, se, vessels, disc, disc_spot, fovea_spot]
      start: scratch
      view: { diameter: 384, light_window: 0.3 }
      patch: 96
      augmentation: { rotation: 20, scale: 0.1, camera: 0 }
      batch: 6
      iterations: 100
      epochs: 8
      rate: 0.003
      validation_patches: 48

budgets:
  demo:
    playout:
      view: { diameter: 384 }
      widths: [16, 16, 32, 32]
      global_kernel: 5
      patch: 64
      batch: 6
      iterations: 80
      validation_patches: 48
      stages:
        likelihood: { epochs: 4, rate: 0.2, decay_every: 20 }
        kappa: { epochs: 5, rate: 0.2, decay_every: 4 }
        crf: { epochs: 2, rate: 0.02, decay_every: 20 }
    dcnn: { side: 128, widths: [16, 16, 16, 16], dense: 16, epochs: 60 }
    compact_epochs_factor: 1
