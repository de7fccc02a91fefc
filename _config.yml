title: Uneven Field Data
author: the Uneven Field Data authors
copyright: "2027"

# The one setting for a published copy. Given a GitHub address, the source and launch buttons
# appear, and citations carry the address of its Pages site (or html.baseurl, if that is set).
repository:
  url: ""
  branch: main

only_build_toc_files: false
execute:
  execute_notebooks: "off" # papermill has already run them

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]

html:
  favicon: book/_static/icon.svg
  extra_footer: Text and figures are licensed CC BY 4.0, and code MIT.

sphinx:
  extra_extensions: [sphinx.ext.autodoc, sphinx.ext.napoleon]
  local_extensions:
    fieldbook: book/_ext
  recursive_update: true
  config:
    language: en
    include_patterns: [CHANGELOG.md, CONTRIBUTING.md, book/*.md, book/reference/*.md, notebooks/*.ipynb]
    html_static_path: [book/_static]
    html_css_files: [book.css, tables.css]
    html_js_files: [code.js, downloads.js, scrolling.js, search.js, theme.js]
    html_show_search_summary: false # summaries are fetched, which fails without a server
    html_context: {default_mode: auto}
    nitpick_ignore_regex: [["py:class", ".*"]] # types in docstrings are words, not links
    mathjax_path: mathjax.js
    myst_heading_anchors: 3
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    copybutton_prompt_text: '>>> |\.\.\. ' # an example is copied without its prompts and output
    copybutton_prompt_is_regexp: true
    default_role: code
    autodoc_member_order: bysource
    autodoc_typehints: none
    autodoc_class_signature: mixed
    napoleon_use_ivar: true
    napoleon_use_param: false
    napoleon_use_rtype: false
    html_theme_options:
      home_page_in_toc: true
      navbar_persistent: [] # otherwise the phone menu does not open
      use_fullscreen_button: false
      pygments_light_style: a11y-high-contrast-light
      pygments_dark_style: a11y-high-contrast-dark
