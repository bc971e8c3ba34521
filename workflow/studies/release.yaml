# The weights that ship in the package. They train only on datasets whose terms allow that.
# `make weights` copies them there. Laid over config.yaml.

datasets: [idrid-lesions, idrid-grading, hrf, chase_db1, deepdrid]
parts: [compact]
budget: reduced

compact:
  score_shipped: false
  networks:
    drive-vessels: null

    lesions: # and vessels, from one encoder; each photograph teaches the labels that it has
      data:
        dataset: idrid-lesions
        extra:
          hrf: {}
          chase_db1: {}
          # The other healthy eyes are kept for the grader, which must see the network's mistakes.
          idrid-grading: &healthy { count: 40, healthy: true }
      outputs: &outputs [ma, he, ex, se, vessels]
      start: imagenet
      view: &view { diameter: 1280, light_window: 0.3 }
      epochs: 32
      rate: 0.002

    # Other cameras' healthy eyes join only now, so that the network cannot get by on telling
    # the cameras apart while it learns what a lesion is.
    lesions-adapted:
      continues: lesions
      data:
        dataset: idrid-lesions
        extra:
          hrf: &hrf { clean: "_(h|g)$" } # the eyes without diabetic retinopathy
          chase_db1: &chase { clean: "." } # schoolchildren
          idrid-grading: *healthy
      outputs: *outputs
      view: *view
      augmentation: { camera: 0.3 }
      epochs: 7
      rate: 0.0006

    # That network now marks every label that a photograph lacks, in six times as many diseased eyes.
    lesions-taught:
      continues: lesions-adapted
      data:
        dataset: idrid-lesions
        extra:
          hrf: *hrf
          chase_db1: *chase
          idrid-grading: &idrid { count: 64, healthy: true, diseased: true }
      outputs: *outputs
      view: *view
      taught_share: 0.42
      lesion_share: 0.85
      glare_share: 0.04
      augmentation: { camera: 0.25, coarse: 0.12, scale: 0.28 }
      patch: 224
      batch: 8
      epochs: 44
      rate: 0.001

    # Back to the annotators' own marks, and to the mistakes that are left.
    lesions-final:
      continues: lesions-taught
      data:
        dataset: idrid-lesions
        extra:
          hrf: *hrf
          chase_db1: *chase
          idrid-grading: { count: 64, healthy: true }
      outputs: *outputs
      view: *view
      taught_share: 0.2
      augmentation: { camera: 0.2, coarse: 0.12, haze: 0.1, scale: 0.28 }
      patch: 224
      batch: 8
      epochs: 8
      rate: 0.0003
      looks: 2
      widen_below: 920 # CHASE_DB1's field

    # A second look at each mark, against the false marks of four cameras and generated ones.
    lesions-verified:
      family: verifier
      continues: lesions-final
      data:
        dataset: idrid-lesions
        extra:
          hrf: *hrf
          chase_db1: *chase
          idrid-grading: { count: 64, healthy: true }
          deepdrid: { healthy: true, diseased: true }

    # A classifier of the whole eye, which starts from the lesion network's encoder. The annotated
    # lesions are also grafted into the healthy eyes.
    lesions-overview:
      family: overview
      continues: lesions-verified
      data:
        dataset: idrid-lesions
        extra:
          hrf: *hrf
          chase_db1: *chase
          idrid-grading: *idrid
          deepdrid: {}

    # Fitted on the photographs that none of the three networks trained on.
    lesions-graded:
      continues: lesions-overview
      grade_on: idrid-grading
      extra:
        deepdrid: {}
        idrid-lesions: { count: 0 } # keeps the copies of its test photographs out

    quality:
      family: quality
      data:
        dataset: deepdrid
        extra:
          idrid-grading: *idrid
          hrf: {}
          chase_db1: {}
          idrid-lesions: { count: 0 }

    landmarks:
      data:
        dataset: idrid-lesions
        extra:
          idrid-grading: {}
      outputs: [disc, disc_spot, fovea_spot]
      start: imagenet
      view: { diameter: 384, light_window: 0.5 }
      looks: 2
      patch: 224
      lesion_share: 0.85
      glare_share: 0.05
      augmentation: { translation: 0.35, rotation: 25, scale: 0.25 }
      batch: 6
      iterations: 150
      epochs: 12
      rate: 0.002
      validation_patches: 96
