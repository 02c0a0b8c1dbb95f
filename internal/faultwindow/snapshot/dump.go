package snapshot

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// A Table is the contents of one table, as text and in no particular order.
type Table struct {
	Name    string // with its schema, unless that is public; a partition counts as part of its root
	Columns []string
	Rows    [][]string
	Counted []string // the columns that a sequence fills
}

// Dump reads every table that users made.
func Dump(ctx context.Context, conn *pgx.Conn) ([]Table, error) {
	rows, _ := conn.Query(ctx, `
		SELECT CASE n.nspname WHEN 'public' THEN '' ELSE n.nspname || '.' END || c.relname,
		       format('TABLE %s %I.%I;', CASE c.relkind WHEN 'r' THEN 'ONLY' END, n.nspname, c.relname),
		       ARRAY(SELECT attname::text FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
		             WHERE attrelid = c.oid AND (attidentity <> '' OR pg_get_expr(adbin, adrelid) LIKE 'nextval(%') ORDER BY attnum)
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.oid >= 16384 AND c.relpersistence <> 't' AND c.relkind IN ('r', 'p') AND NOT c.relispartition
		ORDER BY 1`) // ForEachRow returns the error
	var (
		tables           []Table
		name, query, all string
		counted          []string
	)
	_, err := pgx.ForEachRow(rows, []any{&name, &query, &counted}, func() error {
		tables, all = append(tables, Table{Name: name, Counted: counted}), all+query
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
