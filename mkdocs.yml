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
      - A network: guide/tutorials/network.md
      - A table with errors: guide/tutorials/distances.md
      - Single cells: guide/tutorials/cells.md
      - Records to merge: guide/tutorials/records.md
  - Run everything: [guide/analyze.md, guide/report.md]
  - Find the geometry: [methods/geometry.md, methods/compare.md, methods/curvature.md, methods/growth.md]
  - Correct distances: [methods/audit.md, methods/repair.md, guide/solve.md]
  - Embed: [methods/embedding.md, methods/neighbors.md, guide/coordinates.md, methods/hierarchies.md, methods/links.md, methods/locate.md]
  - Cluster and learn: [methods/clustering.md, methods/records.md, methods/relaxation.md, methods/trees.md, methods/learning.md]
  - Long and large jobs: [guide/long-jobs.md, guide/dask.md, guide/compiling.md, methods/scaling.md, reference/limits.md]
  - Reference: [reference/formats.md, guide/values.md, guide/api.md, reference/python.md, guide/estimators.md, reference/glossary.md]
  - Development: [architecture.md, methods/benchmarks.md]
