COPY (
  SELECT f.ip, epoch_ms(strptime(f.t, '%d/%b/%Y:%H:%M:%S %z')) AS "at", split_part(f.p, '?', 1) AS path, f.s AS status
  FROM (
    SELECT regexp_extract(line, '^(\S+) \S+ (\S+) \[([^\]]+)\] "(\S+) (\S+) [^"]*" (\d+) (\d+)',
                          ['ip', 'u', 't', 'm', 'p', 's', 'b']) AS f
    FROM read_csv({input}, columns = struct_pack(line := 'varchar'), delim = chr(1), quote = '', header = false,
                  auto_detect = false))
  WHERE f.s::int >= 400
) TO {output} (FORMAT json);
