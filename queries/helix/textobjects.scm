; `mat` selects a top-level block, such as a resource, and `]t` goes to the next.
(config_file (body (block (body) @class.inside) @class.around))

(function_call (function_arguments) @function.inside) @function.around
(function_arguments (expression) @parameter.inside @parameter.around)

(attribute (expression) @entry.inside) @entry.around
(object_elem val: (expression) @entry.inside) @entry.around
(tuple (expression) @entry.around)

(comment) @comment.inside
(comment)+ @comment.around
