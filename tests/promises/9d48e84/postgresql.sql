CREATE TABLE public.agent_messages (
    id integer NOT NULL,
    agent text NOT NULL COLLATE pg_catalog."C",
    conversation text NOT NULL COLLATE pg_catalog."C",
    content text NOT NULL COLLATE pg_catalog."C"
);
CREATE SEQUENCE public.agent_messages_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.agent_messages_id_seq OWNED BY public.agent_messages.id;
CREATE TABLE public.agents (
    name text NOT NULL COLLATE pg_catalog."C",
    instructions text NOT NULL COLLATE pg_catalog."C",
    model text COLLATE pg_catalog."C",
    paused boolean NOT NULL,
    builtins json NOT NULL,
    created_at timestamp with time zone NOT NULL
);
CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.answered_outside (
    id text NOT NULL COLLATE pg_catalog."C",
    at timestamp with time zone NOT NULL
);
CREATE TABLE public.attachments (
    agent text NOT NULL COLLATE pg_catalog."C",
    tool text NOT NULL COLLATE pg_catalog."C",
    created_at timestamp with time zone NOT NULL
);
CREATE TABLE public.audit (
    id bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    organisation text NOT NULL COLLATE pg_catalog."C",
    actor text NOT NULL COLLATE pg_catalog."C",
    role text NOT NULL COLLATE pg_catalog."C",
    action text NOT NULL COLLATE pg_catalog."C",
    outcome text NOT NULL COLLATE pg_catalog."C",
    tool text COLLATE pg_catalog."C",
    version integer,
    agent text COLLATE pg_catalog."C",
    duration_ms double precision,
    peak_memory_mb double precision,
    hosts json NOT NULL,
    detail json NOT NULL
);
CREATE SEQUENCE public.audit_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.audit_id_seq OWNED BY public.audit.id;
CREATE TABLE public.clearances (
    digest text NOT NULL COLLATE pg_catalog."C",
    admin text NOT NULL COLLATE pg_catalog."C",
    created_at timestamp with time zone NOT NULL
);
CREATE TABLE public.conversations (
    id text NOT NULL COLLATE pg_catalog."C",
    owner text NOT NULL COLLATE pg_catalog."C",
    agent text COLLATE pg_catalog."C",
    last_seq integer NOT NULL,
    focus text COLLATE pg_catalog."C",
    title text COLLATE pg_catalog."C",
    lease text COLLATE pg_catalog."C",
    lease_until double precision,
    running_in text COLLATE pg_catalog."C",
    cancelled boolean NOT NULL,
    interrupted json,
    notes json,
    created_at timestamp with time zone NOT NULL,
    updated_at timestamp with time zone NOT NULL
);
CREATE TABLE public.credentials (
    name text NOT NULL COLLATE pg_catalog."C",
    sealed text NOT NULL COLLATE pg_catalog."C",
    updated_at timestamp with time zone NOT NULL
);
CREATE TABLE public.events (
    conversation text NOT NULL COLLATE pg_catalog."C",
    seq integer NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    content text NOT NULL COLLATE pg_catalog."C",
    created_at timestamp with time zone NOT NULL
);
CREATE TABLE public.examples (
    id integer NOT NULL,
    tool text NOT NULL COLLATE pg_catalog."C",
    input_key text NOT NULL COLLATE pg_catalog."C",
    input json NOT NULL,
    expect text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    passed_digest text COLLATE pg_catalog."C",
    author text NOT NULL COLLATE pg_catalog."C",
    created_at timestamp with time zone NOT NULL
);
CREATE SEQUENCE public.examples_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.examples_id_seq OWNED BY public.examples.id;
CREATE TABLE public.harmless_values (
    digest text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.holds (
    id text NOT NULL COLLATE pg_catalog."C",
    tool text NOT NULL COLLATE pg_catalog."C",
    digest text NOT NULL COLLATE pg_catalog."C",
    input_key text NOT NULL COLLATE pg_catalog."C",
    actor text NOT NULL COLLATE pg_catalog."C",
    sealed text NOT NULL COLLATE pg_catalog."C",
    created_at timestamp with time zone NOT NULL
);
CREATE TABLE public.messages (
    id integer NOT NULL,
    conversation text NOT NULL COLLATE pg_catalog."C",
    after_seq integer NOT NULL,
    text text NOT NULL COLLATE pg_catalog."C",
    created_at timestamp with time zone NOT NULL
);
CREATE SEQUENCE public.messages_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.messages_id_seq OWNED BY public.messages.id;
CREATE TABLE public.pending (
    id text NOT NULL COLLATE pg_catalog."C",
    conversation text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    text text NOT NULL COLLATE pg_catalog."C",
    subject json NOT NULL,
    plan json,
    state text NOT NULL COLLATE pg_catalog."C",
    actor text NOT NULL COLLATE pg_catalog."C",
    role text NOT NULL COLLATE pg_catalog."C",
    created_at timestamp with time zone NOT NULL
);
CREATE TABLE public.recent_calls (
    id bigint NOT NULL,
    tool text NOT NULL COLLATE pg_catalog."C",
    ok boolean NOT NULL,
    at timestamp with time zone NOT NULL,
    content text NOT NULL COLLATE pg_catalog."C"
);
CREATE SEQUENCE public.recent_calls_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.recent_calls_id_seq OWNED BY public.recent_calls.id;
CREATE TABLE public.recordings (
    id integer NOT NULL,
    tool text NOT NULL COLLATE pg_catalog."C",
    input_key text NOT NULL COLLATE pg_catalog."C",
    content text NOT NULL COLLATE pg_catalog."C",
    writes json NOT NULL,
    preferred boolean NOT NULL,
    created_at timestamp with time zone NOT NULL
);
CREATE SEQUENCE public.recordings_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.recordings_id_seq OWNED BY public.recordings.id;
CREATE TABLE public.remote_attachments (
    agent text NOT NULL COLLATE pg_catalog."C",
    server text NOT NULL COLLATE pg_catalog."C",
    tool text NOT NULL COLLATE pg_catalog."C",
    created_at timestamp with time zone NOT NULL
);
CREATE TABLE public.remote_tools (
    server text NOT NULL COLLATE pg_catalog."C",
    tool text NOT NULL COLLATE pg_catalog."C",
    content text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.revisions (
    tool text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    digest text NOT NULL COLLATE pg_catalog."C",
    category text NOT NULL COLLATE pg_catalog."C",
    search_text text NOT NULL COLLATE pg_catalog."C",
    content text NOT NULL COLLATE pg_catalog."C",
    ran_ok boolean NOT NULL,
    author text NOT NULL COLLATE pg_catalog."C",
    created_at timestamp with time zone NOT NULL,
    published_at timestamp with time zone
);
CREATE TABLE public.servers (
    name text NOT NULL COLLATE pg_catalog."C",
    content text NOT NULL COLLATE pg_catalog."C",
    created_at timestamp with time zone NOT NULL
);
CREATE TABLE public.tokens (
    actor text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    digest text NOT NULL COLLATE pg_catalog."C",
    role text NOT NULL COLLATE pg_catalog."C",
    created_by text NOT NULL COLLATE pg_catalog."C",
    created_at timestamp with time zone NOT NULL,
    revoked_at timestamp with time zone
);
CREATE TABLE public.tool_state (
    agent text NOT NULL COLLATE pg_catalog."C",
    conversation text NOT NULL COLLATE pg_catalog."C",
    content text NOT NULL COLLATE pg_catalog."C",
    holder text COLLATE pg_catalog."C",
    held_until double precision
);
CREATE TABLE public.tools (
    name text NOT NULL COLLATE pg_catalog."C",
    head_version integer NOT NULL,
    live_version integer,
    tested_version integer,
    tested_at timestamp with time zone,
    test_passed boolean,
    created_at timestamp with time zone NOT NULL,
    updated_at timestamp with time zone NOT NULL
);
ALTER TABLE ONLY public.agent_messages ALTER COLUMN id SET DEFAULT nextval('public.agent_messages_id_seq'::regclass);
ALTER TABLE ONLY public.audit ALTER COLUMN id SET DEFAULT nextval('public.audit_id_seq'::regclass);
ALTER TABLE ONLY public.examples ALTER COLUMN id SET DEFAULT nextval('public.examples_id_seq'::regclass);
ALTER TABLE ONLY public.messages ALTER COLUMN id SET DEFAULT nextval('public.messages_id_seq'::regclass);
ALTER TABLE ONLY public.recent_calls ALTER COLUMN id SET DEFAULT nextval('public.recent_calls_id_seq'::regclass);
ALTER TABLE ONLY public.recordings ALTER COLUMN id SET DEFAULT nextval('public.recordings_id_seq'::regclass);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.agent_messages
    ADD CONSTRAINT pk_agent_messages PRIMARY KEY (id);
ALTER TABLE ONLY public.agents
    ADD CONSTRAINT pk_agents PRIMARY KEY (name);
ALTER TABLE ONLY public.answered_outside
    ADD CONSTRAINT pk_answered_outside PRIMARY KEY (id);
ALTER TABLE ONLY public.attachments
    ADD CONSTRAINT pk_attachments PRIMARY KEY (agent, tool);
ALTER TABLE ONLY public.audit
    ADD CONSTRAINT pk_audit PRIMARY KEY (id);
ALTER TABLE ONLY public.clearances
    ADD CONSTRAINT pk_clearances PRIMARY KEY (digest);
ALTER TABLE ONLY public.conversations
    ADD CONSTRAINT pk_conversations PRIMARY KEY (id);
ALTER TABLE ONLY public.credentials
    ADD CONSTRAINT pk_credentials PRIMARY KEY (name);
ALTER TABLE ONLY public.events
    ADD CONSTRAINT pk_events PRIMARY KEY (conversation, seq);
ALTER TABLE ONLY public.examples
    ADD CONSTRAINT pk_examples PRIMARY KEY (id);
ALTER TABLE ONLY public.harmless_values
    ADD CONSTRAINT pk_harmless_values PRIMARY KEY (digest);
ALTER TABLE ONLY public.holds
    ADD CONSTRAINT pk_holds PRIMARY KEY (id);
ALTER TABLE ONLY public.messages
    ADD CONSTRAINT pk_messages PRIMARY KEY (id);
ALTER TABLE ONLY public.pending
    ADD CONSTRAINT pk_pending PRIMARY KEY (id);
ALTER TABLE ONLY public.recent_calls
    ADD CONSTRAINT pk_recent_calls PRIMARY KEY (id);
ALTER TABLE ONLY public.recordings
    ADD CONSTRAINT pk_recordings PRIMARY KEY (id);
ALTER TABLE ONLY public.remote_attachments
    ADD CONSTRAINT pk_remote_attachments PRIMARY KEY (agent, server, tool);
ALTER TABLE ONLY public.remote_tools
    ADD CONSTRAINT pk_remote_tools PRIMARY KEY (server, tool);
ALTER TABLE ONLY public.revisions
    ADD CONSTRAINT pk_revisions PRIMARY KEY (tool, version);
ALTER TABLE ONLY public.servers
    ADD CONSTRAINT pk_servers PRIMARY KEY (name);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT pk_tokens PRIMARY KEY (actor);
ALTER TABLE ONLY public.tool_state
    ADD CONSTRAINT pk_tool_state PRIMARY KEY (agent, conversation);
ALTER TABLE ONLY public.tools
    ADD CONSTRAINT pk_tools PRIMARY KEY (name);
ALTER TABLE ONLY public.examples
    ADD CONSTRAINT uq_examples_tool_input_key UNIQUE (tool, input_key);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT uq_tokens_digest UNIQUE (digest);
CREATE INDEX ix_agent_messages_conversation_agent_id ON public.agent_messages USING btree (conversation, agent, id);
CREATE INDEX ix_answered_outside_at ON public.answered_outside USING btree (at);
CREATE INDEX ix_attachments_tool ON public.attachments USING btree (tool);
CREATE INDEX ix_audit_tool_action_at_outcome ON public.audit USING btree (tool, action, at, outcome);
CREATE INDEX ix_audit_tool_id ON public.audit USING btree (tool, id);
CREATE INDEX ix_conversations_owner_updated_at ON public.conversations USING btree (owner, updated_at);
CREATE INDEX ix_messages_conversation ON public.messages USING btree (conversation);
CREATE INDEX ix_pending_state_conversation ON public.pending USING btree (state, conversation);
CREATE INDEX ix_recent_calls_tool_ok_id ON public.recent_calls USING btree (tool, ok, id);
CREATE INDEX ix_recordings_tool_input_key ON public.recordings USING btree (tool, input_key);
ALTER TABLE ONLY public.agent_messages
    ADD CONSTRAINT fk_agent_messages_agent FOREIGN KEY (agent) REFERENCES public.agents(name) ON DELETE CASCADE;
ALTER TABLE ONLY public.agent_messages
    ADD CONSTRAINT fk_agent_messages_conversation FOREIGN KEY (conversation) REFERENCES public.conversations(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.attachments
    ADD CONSTRAINT fk_attachments_agent FOREIGN KEY (agent) REFERENCES public.agents(name) ON DELETE CASCADE;
ALTER TABLE ONLY public.attachments
    ADD CONSTRAINT fk_attachments_tool FOREIGN KEY (tool) REFERENCES public.tools(name) ON DELETE CASCADE;
ALTER TABLE ONLY public.events
    ADD CONSTRAINT fk_events_conversation FOREIGN KEY (conversation) REFERENCES public.conversations(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.examples
    ADD CONSTRAINT fk_examples_tool FOREIGN KEY (tool) REFERENCES public.tools(name) ON DELETE CASCADE;
ALTER TABLE ONLY public.messages
    ADD CONSTRAINT fk_messages_conversation FOREIGN KEY (conversation) REFERENCES public.conversations(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.pending
    ADD CONSTRAINT fk_pending_conversation FOREIGN KEY (conversation) REFERENCES public.conversations(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.recent_calls
    ADD CONSTRAINT fk_recent_calls_tool FOREIGN KEY (tool) REFERENCES public.tools(name) ON DELETE CASCADE;
ALTER TABLE ONLY public.remote_attachments
    ADD CONSTRAINT fk_remote_attachments_agent FOREIGN KEY (agent) REFERENCES public.agents(name) ON DELETE CASCADE;
ALTER TABLE ONLY public.remote_attachments
    ADD CONSTRAINT fk_remote_attachments_server FOREIGN KEY (server) REFERENCES public.servers(name) ON DELETE CASCADE;
ALTER TABLE ONLY public.remote_tools
    ADD CONSTRAINT fk_remote_tools_server FOREIGN KEY (server) REFERENCES public.servers(name) ON DELETE CASCADE;
ALTER TABLE ONLY public.revisions
    ADD CONSTRAINT fk_revisions_tool FOREIGN KEY (tool) REFERENCES public.tools(name) ON DELETE CASCADE;
ALTER TABLE ONLY public.tool_state
    ADD CONSTRAINT fk_tool_state_agent FOREIGN KEY (agent) REFERENCES public.agents(name) ON DELETE CASCADE;
