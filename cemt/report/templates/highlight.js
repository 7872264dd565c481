"use strict";
{% include "highlight_text.js" %}

{% include "highlight_decisions.js" %}

{% include "highlight_rows.js" %}

{% include "highlight_page.js" %}
