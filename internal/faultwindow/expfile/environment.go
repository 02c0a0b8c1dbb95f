package expfile

import (
	"errors"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/tocsin/tocsin/internal/faultwindow/backend/postgres"
	"github.com/tocsin/tocsin/internal/faultwindow/backend/rabbitmq"
	"github.com/tocsin/tocsin/internal/faultwindow/backend/service"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
)

// misleading are the inherited variables that could lead a command past the
// proxies, perhaps to a server that matters.
var misleading = regexp.MustCompile(`^(PGHOSTADDR|PGSERVICE|PGCHANNELBINDING|PGREQUIREAUTH|PGGSSENCMODE|AMQP_URL|APP_URL|SPRING_RABBITMQ_\w+|FAULTWINDOW_\w+)=`)

// environment is what a command needs to find its servers, in each language's usual spelling.
func environment(env experiment.Env) ([]string, error) {
	variables := slices.DeleteFunc(os.Environ(), misleading.MatchString)
	set := func(value string, names ...string) {
		for _, name := range names {
			variables = append(variables, name+"="+value)
		}
	}
	if err := errors.Join(setDatabase(env.URLs[postgres.Name], set), setBroker(env.URLs[rabbitmq.Name], set)); err != nil {
		return nil, err
	}
	for name, url := range service.URLs(env.URLs) {
		set(url, serviceVariable(name))
	}
	if env.AppURL != "" {
		set(env.AppURL, "APP_URL")
	}
	if env.Actor != "" {
		set(env.Actor, "FAULTWINDOW_ACTOR")
		set(strconv.Itoa(env.Attempt), "FAULTWINDOW_ATTEMPT")
	}
	return variables, nil
}

func setDatabase(raw string, set func(value string, names ...string)) error {
	if raw == "" {
		return nil
	}
	address, urlErr := url.Parse(raw)
	db, configErr := pgconn.ParseConfig(raw)
	if urlErr != nil || configErr != nil {
		return errors.New("the database's URL is malformed") // The parsers' errors could show a password.
	}
	address.Scheme = "postgresql" // SQLAlchemy knows only this spelling.
	port := strconv.Itoa(int(db.Port))
	jdbcOptions := url.Values{"user": {db.User}, "password": {db.Password}}
	if mode := address.Query().Get("sslmode"); mode != "" {
		jdbcOptions.Set("sslmode", mode)
		set(mode, "PGSSLMODE")
	}
	address.RawQuery = "" // SQLAlchemy would hand sslmode to asyncpg, which has no such argument.
	set(address.String(), "DATABASE_URL")
	set("jdbc:postgresql://"+net.JoinHostPort(db.Host, port)+"/"+db.Database+"?"+jdbcOptions.Encode(), "JDBC_URL", "SPRING_DATASOURCE_URL")
	set(db.Host, "PGHOST")
	set(port, "PGPORT")
	set(db.Database, "PGDATABASE")
	set(db.User, "PGUSER", "SPRING_DATASOURCE_USERNAME")
	set(db.Password, "PGPASSWORD", "SPRING_DATASOURCE_PASSWORD")
	return nil
}

func setBroker(raw string, set func(value string, names ...string)) error {
	if raw == "" {
		return nil
	}
	broker, err := amqp.ParseURI(raw)
	if err != nil {
		return errors.New("the broker's URL is malformed")
	}
	set(raw, "AMQP_URL")
	set(broker.Host, "SPRING_RABBITMQ_HOST")
	set(strconv.Itoa(broker.Port), "SPRING_RABBITMQ_PORT")
	set(broker.Username, "SPRING_RABBITMQ_USERNAME")
	set(broker.Password, "SPRING_RABBITMQ_PASSWORD")
	set(broker.Vhost, "SPRING_RABBITMQ_VIRTUALHOST")
	return nil
}
