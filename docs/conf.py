project = "imbgan"
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc"]
exclude_patterns = ["_build"]

myst_heading_anchors = 3
autodoc_typehints = "none"
numpydoc_show_class_members = False

html_title = "imbgan"
html_theme = "alabaster"
html_theme_options = {"page_width": "1180px", "body_max_width": "none", "fixed_sidebar": True}
html_show_copyright = False
