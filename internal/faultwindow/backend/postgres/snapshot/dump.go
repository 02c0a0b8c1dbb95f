package snapshot

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tocsin/tocsin/internal/faultwindow/backend"
)

// Dump reads every table that users made.
func Dump(ctx context.Context, conn *pgx.Conn) ([]backend.Table, error) {
	rows, _ := conn.Query(ctx, `
		SELECT CASE n.nspname WHEN 'public' THEN '' ELSE n.nspname || '.' END || c.relname,
		       format('TABLE %s %I.%I;', CASE c.relkind WHEN 'r' THEN 'ONLY' END, n.nspname, c.relname),
		       ARRAY(SELECT attname::text FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
		             WHERE attrelid = c.oid AND (attidentity <> '' OR pg_get_expr(adbin, adrelid) LIKE 'nextval(%') ORDER BY attnum),
		       (SELECT json_object_agg(a.attname, CASE fn.nspname WHEN 'public' THEN '' ELSE fn.nspname || '.' END || f.relname || '.' || fa.attname)
		        FROM pg_constraint k CROSS JOIN unnest(conkey, confkey) pair (own, theirs)
		        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (conrelid, own) JOIN pg_attribute fa ON (fa.attrelid, fa.attnum) = (confrelid, theirs)
		        JOIN pg_class f ON f.oid = confrelid JOIN pg_namespace fn ON fn.oid = f.relnamespace
		        WHERE conrelid = c.oid AND contype = 'f' AND conparentid = 0)
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.oid >= 16384 AND c.relpersistence <> 't' AND c.relkind IN ('r', 'p') AND NOT c.relispartition
		ORDER BY 1`) // ForEachRow returns the error
	var (
		tables           []backend.Table
		name, query, all string
		counted          []string
		references       map[string]string
	)
	_, err := pgx.ForEachRow(rows, []any{&name, &query, &counted, &references}, func() error {
		tables, all = append(tables, backend.Table{Name: name, Counted: counted, References: references}), all+query
		references = nil
		return nil
	})
	if err != nil || len(tables) == 0 {
		return nil, err
	}
	results := conn.PgConn().Exec(ctx, all)
	for i := 0; results.NextResult(); i++ {
		reader := results.ResultReader()
		for _, field := range reader.FieldDescriptions() {
			tables[i].Columns = append(tables[i].Columns, field.Name)
		}
		tables[i].Rows = textRows(reader)
	}
	return tables, results.Close()
}

func textRows(reader *pgconn.ResultReader) (rows [][]string) {
	for reader.NextRow() {
		rows = append(rows, Texts(reader.Values()))
	}
	return rows
}

// Texts copies a row that came in text format. A null becomes "NULL".
func Texts(values [][]byte) []string {
	row := make([]string, len(values))
	for i, value := range values {
		row[i] = string(value)
		if value == nil {
			row[i] = "NULL"
		}
	}
	return row
}
