/* Prints escaped text into an HTML page on standard output. */
#pragma once

/* Prints `text` so that it is safe in an element or in a quoted attribute. */
void html_print_text(const char *text);

/* Prints an element named `tag` with the escaped `text`, and a newline. */
void html_print_element(const char *tag, const char *text);
