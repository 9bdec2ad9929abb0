// The types of maywant.js. docs/api.md explains each field.

export type Action = "click" | "favorite" | "cart" | "purchase" | "return" | "remove" | "search" | "shown";
export type Source = "personal" | "popular" | "pinned";

export interface ShopEvent {
  action: Action;
  item_id?: string;
  query?: string;
  event_id?: string;
  request_id?: string;
  value?: number;
  quantity?: number;
  item_ids?: string[];
}

export interface Filters {
  categories?: string[];
  brands?: string[];
  min_price?: number;
  max_price?: number;
  attributes?: Record<string, string | string[]>;
  exclude?: string[];
  exclude_purchased?: boolean;
}

export interface Question {
  k?: number;
  history?: ShopEvent[];
}

export interface Step {
  action: Action;
  timestamp: string;
  item_id: string | null;
  title: string | null;
  query: string | null;
}

export interface Because {
  path: string;
  actions: Step[];
}

export interface Suggestion {
  query: string;
  question: string;
  score: number;
  source: Source;
  because: Because;
}

export interface Completion {
  query: string;
  score: number;
}

export interface Item {
  item_id: string;
  title: string | null;
  score: number;
  price: number | null;
  image_url: string | null;
  group_id: string | null;
  url: string | null;
  because: Because | null;
}

export interface SuggestionsReply {
  request_id: string;
  release: string;
  show: boolean;
  suggestions: Suggestion[];
  reason: string | null;
  arm: string | null;
  degraded: boolean;
}

export interface CompletionsReply {
  release: string;
  suggestions: Completion[];
  degraded: boolean;
}

export interface ItemsReply {
  release: string;
  items: Item[];
  total: number;
  corrected_query: string | null;
  source: Source;
  degraded: boolean;
}

export interface TokenReply {
  token: string;
  user_id: string;
  expires_at: string;
}

export class ApiError extends Error {
  status: number;
}

export class Client extends EventTarget {
  /** `url` is the service's, and ends in a slash. */
  constructor(url: string | URL);
  /** Get tokens from your backend. It is called at the first request, and when one has expired. */
  useTokens(getToken: () => Promise<TokenReply>): void;
  /** Call it on every page. Until then nothing is stored, in the browser or by the service. */
  consent(given?: boolean): void;
  readonly hasConsent: boolean;
  /** The shopper's id, or null without consent. */
  userId(): Promise<string | null>;
  /** Whether they were stored. Without consent they shape only this page's answers. */
  send(...events: ShopEvent[]): Promise<boolean>;
  /** A click on the page's product, unless `tapped` has just reported it. */
  viewed(itemId: string): Promise<boolean>;
  /** A click on an item of a list, with the query that found it. */
  tapped(item: Item, query?: string): Promise<boolean>;
  suggestions(request?: Question & { fill?: boolean }): Promise<SuggestionsReply>;
  completions(request: Question & { prefix: string }): Promise<CompletionsReply>;
  recommendations(
    request?: Question & { query?: string; offset?: number; item_ids?: string[]; request_id?: string; filters?: Filters },
  ): Promise<ItemsReply>;
  related(request: Question & { item_ids: string[]; kind: "similar" | "together"; filters?: Filters }): Promise<ItemsReply>;
}

/** The client for the service that serves this script. The elements use it. */
export const maywant: Client;
