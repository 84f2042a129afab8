import { Agent, request } from "node:http";

const agent = new Agent({ keepAlive: true });

/** A POST over a kept connection. `fetch` would add more time of its own than some floors take. */
export function post(url: string, headers: Record<string, string>, body: unknown): Promise<string> {
  return new Promise((resolve, reject) => {
    const options = { method: "POST", agent, headers: { "content-type": "application/json", ...headers } };
    request(url, options, (response) => {
      let text = "";
      response.setEncoding("utf8").on("data", (chunk) => (text += chunk));
      response.on("error", reject).on("end", () => {
        if (response.statusCode === 200 || response.statusCode === 201) resolve(text);
        else reject(new Error(`HTTP ${response.statusCode} from ${url}: ${text}`));
      });
    })
      .on("error", reject)
      .end(JSON.stringify(body));
  });
}
