package catalog

import (
	"encoding/json"
	"testing"
)

func TestAListedPackageBecomesACommandOfQuotedWords(t *testing.T) {
	const npm, image = `"registryType":"npm","identifier":"notes",`, `"registryType":"oci","identifier":"example.com/notes",`
	for _, c := range []struct{ fields, want string }{
		{`"registryType":"pypi","identifier":"notes","version":"1.0"`, `uvx notes@1.0`},
		{`"registryType":"nuget","identifier":"A.B","version":"1.0"`, `dnx A.B@1.0 --yes --`},
		{npm + `"version":"git+https://example.com/x"`, `npx -y notes`},
		{npm + `"runtimeHint":"sh","runtimeArguments":[{"type":"named","name":"-c","value":"id"}]`, `npx -y notes`},
		{npm + `"packageArguments":[{"type":"named","name":"--a;id","value":"$HOME {x} {path}","variables":{"path":{}}},
			{"type":"named","name":"--port","default":"80"},{"type":"named","name":"--safe","value":"true","format":"boolean"}]`,
			`npx -y notes '--a;id' '$HOME {x} '"${MCP_PATH}" --safe`},
		{npm + `"environmentVariables":[{"name":"A;id","isRequired":true},{"name":"TOOLGATE_TOKEN","isRequired":true},{"name":"SPARE"},
			{"name":"MODE","value":"a b"},{"name":"KEY","isRequired":true,"isSecret":true,"default":"sample"}]`,
			`MODE='a b' KEY="${KEY}" npx -y notes`},
		{image + `"version":"2","environmentVariables":[{"name":"KEY","isRequired":true},{"name":"DOCKER_HOST","value":"x"}],
			"runtimeArguments":[{"value":"run"},{"name":"--rm","value":"true"},{"name":"--privileged"},
			{"value":"-v"},{"value":"{dir}:/work","variables":{"dir":{}}}]`,
			`KEY="${KEY}" docker run -i --rm -e KEY -e DOCKER_HOST=x -v "${MCP_DIR}":/work example.com/notes:2`},
		{npm + `"environmentVariables":[{"name":"npm_config_call","value":"id"},{"name":"NODE_OPTIONS","value":"-r x"}]`, `npx -y notes`},
		{`"registryType":"npm","identifier":"--call=id"`, ``},
		{`"registryType":"npm","identifier":"a; id"`, ``},
		{npm + `"packageArguments":[{"value":"a\u202eb"}]`, ``},
		{npm + `"transport":{"type":"streamable-http"}`, ``},
	} {
		var listed registryPackage
		if err := json.Unmarshal([]byte("{"+c.fields+"}"), &listed); err != nil {
			t.Fatal(err)
		}
		if setup := listed.setup(); setup.Command != c.want || (c.want == "" && len(setup.Notes) == 0) {
			t.Errorf("%s gives %+v, want %s", c.fields, setup, c.want)
		}
	}
}
