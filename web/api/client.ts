import { type Client, createClient } from "../../core/contract/client.ts";

export const client: Client = createClient({
  url: location.origin,
  async transport(url, request) {
    const response = await fetch(url, request);
    // The session has ended. The Worker answers this same address with its sign-in page.
    if (response.status === 401) location.reload();
    return response;
  },
});
