package web

import (
	"github.com/tocsin/tocsin/internal/web/form"
	"github.com/tocsin/tocsin/internal/web/page"
)

func renameService(v *visit) error {
	stored, err := v.manage.ServiceToEdit(v.ctx, v.who, v.name())
	if err != nil {
		return err
	}
	name := stored.Name
	build := func() *form.Form {
		return &form.Form{Sections: []*form.Section{{Fields: fields{form.Text("name", "New name", &name).Code().Require().Full().
			Explain("It keeps its history, incidents and members. Links, badges and scripts that use the old name must be changed.")}}}}
	}
	return v.edit(&editor{
		frame: v.frame("services", "Rename "+page.Isolate(stored.Label())), Form: build(), stored: build,
		Back: v.serviceRoute("/edit"), meta: stored.Meta, Version: stored.Meta.Version,
		save: func(int64) error {
			if _, err := v.manage.RenameService(v.ctx, v.who, v.name(), name); err != nil {
				return err
			}
			return v.done(nil, "/services/"+name, "The service is renamed.")
		},
	})
}
