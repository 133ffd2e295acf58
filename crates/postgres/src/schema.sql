create schema if not exists loopgate;

create table loopgate.version (version integer not null);
insert into loopgate.version values (1);

-- Documents and folders, by the paths that they have in a workspace.
create table loopgate.entries (
    path text collate "C" primary key,
    folder text collate "C" not null,
    is_folder boolean not null,
    content bytea,
    -- Microseconds since 1970. It rises with every change, whatever the clock does.
    modified bigint not null,
    -- Whether a document that arrives in this folder is announced. Commits that notify take turns.
    is_watched boolean not null default false,
    constraint only_documents_have_content check (is_folder = (content is null))
);
create index entries_by_folder on loopgate.entries (folder, is_folder);

-- What can be worked out again, and so need not survive a crash.
create unlogged table loopgate.indexes (
    scope text collate "C",
    name text collate "C",
    content bytea not null,
    primary key (scope, name)
);

create function loopgate.now() returns bigint language sql
return (extract(epoch from clock_timestamp()) * 1000000)::bigint;

create function loopgate.parent(path text) returns text language sql immutable
return regexp_replace(path, '/?[^/]*$', '');

-- The lock belongs to the session, so only the session that holds it can commit under it.
-- The server ends a holder that is silent for `silence_ms`, unless that is 0.
create function loopgate.lock(name text, patience_ms bigint, silence_ms bigint) returns bigint
language plpgsql as $$
begin
    perform set_config('lock_timeout', greatest(patience_ms, 1)::text, true);
    perform pg_advisory_lock(hashtextextended(name, 0));
    perform set_config('idle_session_timeout', silence_ms::text, false);
    return loopgate.now();
end $$;

create function loopgate.keep_indexes(of_scope text, names text[], contents bytea[]) returns void
language plpgsql as $$
begin
    insert into loopgate.indexes
    select of_scope, kept.name, kept.content from unnest(names, contents) as kept (name, content)
    on conflict (scope, name) do update set content = excluded.content;
end $$;

create function loopgate.holder(name text) returns text language sql
return (
    select application_name from pg_locks join pg_stat_activity using (pid)
    where locktype = 'advisory' and granted and datname = current_database()
        and (classid::bigint << 32) | objid::bigint = hashtextextended(name, 0)
    limit 1
);

-- Makes one transaction's changes, and returns the folders that they have touched.
-- A null content deletes its document.
create function loopgate.commit(folders text[], paths text[], contents bytea[], appends boolean[])
returns table (touched text, stamp bigint) language plpgsql as $$
declare
    at bigint := loopgate.now();
    grown text[];
    filled text[];
begin
    with made as (
        insert into loopgate.entries (path, folder, is_folder, modified)
        select wanted, loopgate.parent(wanted), true, at from unnest(folders) as wanted
        on conflict do nothing
        returning folder
    ) select array_agg(folder) into grown from made;

    with emptied as (
        delete from loopgate.entries using unnest(paths, contents) as change (path, content)
        where entries.path = change.path and change.content is null and not is_folder
        returning folder
    ) select grown || array_agg(folder) into grown from emptied;

    with written as (
        insert into loopgate.entries as old (path, folder, is_folder, content, modified)
        select path, loopgate.parent(path), false, content, at
        from unnest(paths, contents) as change (path, content)
        where content is not null
        on conflict (path) do update set
            content = case when appends[array_position(paths, old.path)]
                then old.content || excluded.content else excluded.content end,
            modified = greatest(at, old.modified + 1)
        returning folder
    ) select array_agg(distinct folder) into filled from written;

    perform pg_notify('loopgate', path) from loopgate.entries
    where path = any (filled) and is_watched;

    return query update loopgate.entries set modified = greatest(at, modified + 1)
    where path = any (grown || filled)
    returning path::text collate "default", modified;
end $$;
