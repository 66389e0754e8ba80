"""Sphinx's settings for the site that `make docs` builds."""

project = html_title = "mltk"
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinxcontrib.programoutput"]
html_theme = "furo"
html_show_copyright = html_copy_source = False

myst_heading_anchors = 3
smartquotes = False  # they would turn the hyphens of a flag into a dash
default_role = "literal"

# The members of private base classes are shown. Those of the bases named here are not repeated.
autodoc_default_options = {
    "members": True,
    "inherited-members": "GridSearchCV,Metric,Module,Optimizer,tuple",
    # Only skl2onnx and scikit-learn call these.
    "exclude-members": "onnx_converter,onnx_parser,onnx_predictor,onnx_shape_calculator,"
    "set_callbacks",
}
autodoc_member_order = "groupwise"
autodoc_typehints = "none"
autodoc_preserve_defaults = True
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"


def drop_module_docstring(app, kind, name, value, options, lines):
    """A package's docstring lists its private modules, for developers."""
    if kind == "module":
        lines.clear()


def skip_scikit_learn(app, kind, name, value, skip, options):
    """Leave out scikit-learn's members, whose docstrings link to its own site."""
    value = getattr(value, "fget", value)
    return str(getattr(value, "__module__", "")).startswith("sklearn") or None


def setup(app):
    """Connect the two filters."""
    app.connect("autodoc-process-docstring", drop_module_docstring)
    app.connect("autodoc-skip-member", skip_scikit_learn)
