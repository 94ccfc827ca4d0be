COPY (
  SELECT id AS "order", customer.name AS who, customer.city AS "where", amount AS total
  FROM read_json({input})
  WHERE paid
) TO {output} (FORMAT json);
