import { expect, test } from "vitest";
import { maskSecrets } from "../../domain/audit/secrets.js";

test.each([
  ["API_KEY=abc123 npm start", "API_KEY=*** npm start"],
  ['export DB_PASSWORD="two words"; ./go', "export DB_PASSWORD=***; ./go"],
  ["PGPASSWORD=x psql", "PGPASSWORD=*** psql"],
  ["$env:GH_TOKEN = 'abc'; gh pr list", "$env:GH_TOKEN = ***; gh pr list"],
  ["set -x STRIPE_KEY abc; run", "set -x STRIPE_KEY ***; run"],
  ['curl -H "Authorization: Bearer abc.def" https://a.test', 'curl -H "Authorization: Bearer ***" https://a.test'],
  ["curl -H 'authorization: Basic dXNlcg==' a.test", "curl -H 'authorization: Basic ***' a.test"],
  ['curl -H "X-Api-Key: abc" a.test', 'curl -H "X-Api-Key: ***" a.test'],
  ["curl -u ann:hunter2 a.test", "curl -u ann:*** a.test"],
  ["curl 'a.test/?access_token=abc&page=2'", "curl 'a.test/?access_token=***&page=2'"],
  [`curl -d '{"user":"ann","password":"hunter2"}'`, `curl -d '{"user":"ann","password":***}'`],
  ["git clone https://ann:hunter2@a.test/x.git", "git clone https://ann:***@a.test/x.git"],
  ["login --password hunter2 --user ann", "login --password *** --user ann"],
  ["login --token=abc now", "login --token=*** now"],
  ["mysql -u root -phunter2 shop", "mysql -u root -p*** shop"],
  ["echo ghp_0123456789abcdefABCDEF0123456789abcd | gh auth login", "echo ghp_*** | gh auth login"],
  [String.raw`curl -d "{\"password\":\"hunter2\"}"`, String.raw`curl -d "{\"password\":***}"`],
  [String.raw`ssh h "API_KEY=\"hunter2\" x"`, 'ssh h "API_KEY=*** x"'],
  ["curl -H 'Authorization: ApiKey hunter2'", "curl -H 'Authorization: ApiKey ***'"],
  ["curl -H 'Authorization: hunter2'", "curl -H 'Authorization: ***'"],
  ["curl -H 'Cookie: a=b; session=hunter2' a.test", "curl -H 'Cookie: ***' a.test"],
  ["curl -H X-API-Key:hunter2 a.test", "curl -H X-API-Key:*** a.test"],
  ["KEY=hunter2 PASSWORD=$'hunter2' SECRET='a;b' go", "KEY=*** PASSWORD=*** SECRET=*** go"],
  ["docker login -u ann -p hunter2 a.test", "docker login -u ann -p *** a.test"],
])("masks %s", (command, masked) => expect(maskSecrets(command)).toBe(masked));

test.each([
  "NODE_ENV=production npm run build -- --keyboard=us",
  "git commit --author='Ann <a@a.test>' -m 'Fix the token parser'",
  "grep -rn password src | head",
  "docker run -u 1000:1000 image",
  "TOKEN=$FROM_VAULT ./go",
  "curl http://localhost:3000/a",
  'git commit -m "auth: remove check"',
  "sed -i s/auth=on/auth=off/ f",
  "docker run -u root:root image",
  "rm -rf sk-learn-experiments-2024 hf_model_weights_v2_final.bin",
  "sort --key=2 list",
])("leaves %s whole", (command) => expect(maskSecrets(command)).toBe(command));

// A mask that swallowed code would let a sandbox run it off the record.
test.each([
  ['TOKEN="$(rm -rf ~/work)" true', "rm -rf ~/work"],
  ["TOKEN=x`reboot` true", "reboot"],
  ["echo Bearer x;reboot", ";reboot"],
  ["echo Cookie: a; reboot", "; reboot"],
  ["echo 'token='; reboot; echo ''", "; reboot;"],
  ["echo -----BEGIN RSA PRIVATE KEY-----; rm -rf ~/work", "; rm -rf ~/work"],
  ["mysql -px;reboot", ";reboot"],
  ["echo http://a:b;reboot;@c", ";reboot;"],
  ['echo "token="a;touch made;echo "b"', "touch made"],
])("never hides what %s runs", (command, code) => expect(maskSecrets(command)).toContain(code));
