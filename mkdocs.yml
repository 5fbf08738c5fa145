site_name: geomlens
site_description: Find, repair and use the geometry of graphs, distance matrices and points
site_dir: build/site
theme:
  name: readthedocs
  # The pages load nothing from other hosts.
  highlightjs: false
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences
  - toc:
      permalink: true
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            heading_level: 3
            inherited_members: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            separate_signature: true
            filters: ["!^_"]
nav:
  - index.md
  - Tutorials:
      - A network: tutorials/network.md
      - A table with errors: tutorials/distances.md
      - Single cells: tutorials/cells.md
      - Records to merge: tutorials/records.md
  - Run everything: [analyze.md, report.md]
  - Find the geometry: [geometry.md, compare.md, curvature.md, growth.md]
  - Correct distances: [audit.md, repair.md, solve.md]
  - Embed: [embedding.md, neighbors.md, coordinates.md, hierarchies.md, links.md, locate.md]
  - Cluster and learn: [clustering.md, records.md, relaxation.md, trees.md, learning.md]
  - Long and large jobs: [long-jobs.md, dask.md, compiling.md, scaling.md, limits.md]
  - Reference: [formats.md, values.md, api.md, reference.md, estimators.md, glossary.md]
  - Development: [architecture.md, benchmarks.md]
