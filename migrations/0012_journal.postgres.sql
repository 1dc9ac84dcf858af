-- PostgreSQL has no journal: replicas must find each other's commits in the tables.

-- +goose Up
SELECT 1;
