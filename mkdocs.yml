site_name: diffcar
site_description: State how a car should drive, and get the dials.
use_directory_urls: false # so that the built site also opens from disk
exclude_docs: |
  /*.py
  __pycache__/
hooks: [docs/site_hooks.py]

theme:
  name: material
  font: false # so that reading fetches nothing from the network
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How to:
      - how-to/steer-a-fit.md
      - how-to/tune-in-the-browser.md
      - how-to/explain-a-car.md
      - how-to/start-from-a-spec-sheet.md
      - how-to/match-a-recording.md
      - how-to/use-game-systems.md
      - how-to/build-any-vehicle.md
      - how-to/build-a-track.md
      - how-to/race-and-playtest.md
      - how-to/add-a-maneuver.md
      - how-to/sweep-variants.md
      - how-to/catch-regressions.md
      - how-to/ship-in-a-game.md
      - how-to/use-another-engine.md
      - how-to/use-python.md
  - Look up:
      - glossary.md
      - command-line.md
      - formats.md
      - reference.md
  - Background:
      - architecture.md
      - performance.md
      - validation.md
      - CHANGELOG.md
  - Notebooks:
      - notebooks/fit-a-car.md
      - notebooks/sensitivity.md
      - notebooks/two-dial-map.md
      - notebooks/gradients.md
      - notebooks/limiter-and-drift.md
      - notebooks/ramps.md
      - notebooks/driving-policy.md
      - notebooks/balance.md
