-- The fictional company's database. {today} is filled in, so that "last month" always has expenses.
CREATE TABLE employees (id INTEGER PRIMARY KEY, name TEXT NOT NULL, hired_on DATE NOT NULL);
CREATE TABLE expenses (
    id INTEGER PRIMARY KEY,
    employee_id INTEGER NOT NULL REFERENCES employees (id),
    spent_on DATE NOT NULL,
    category TEXT NOT NULL,
    city TEXT NOT NULL,
    amount NUMERIC NOT NULL -- in reais
);
CREATE TABLE clients (id INTEGER PRIMARY KEY, name TEXT NOT NULL, country TEXT NOT NULL);
CREATE TABLE invoices (
    id INTEGER PRIMARY KEY,
    client_id INTEGER NOT NULL REFERENCES clients (id),
    amount NUMERIC NOT NULL, -- in reais
    status TEXT NOT NULL
);

INSERT INTO employees VALUES
    (1, 'Odete Cometa', '2018-03-05'), (2, 'Bento Cratera', '2021-08-16'), (3, 'Lúcia Eclipse', '2023-02-01'),
    (4, 'Iara Nebulosa', '2017-11-20'), (5, 'Téo Foguete', '2022-05-09'), (6, 'Nina Aurora', '2024-01-15'),
    (7, 'Caio Meteoro', '2019-07-01'), (8, 'Zélia Órbita', '2022-10-03');

WITH spent (employee_id, months_ago, day, category, city, amount) AS (VALUES
    (1, 1, 3, 'meal', 'Brasília', 96.50), (1, 1, 3, 'hotel', 'Brasília', 610.00),
    (2, 1, 9, 'meal', 'Recife', 148.90), (2, 1, 10, 'taxi', 'Recife', 42.00),
    (3, 1, 14, 'meal', 'São Paulo', 88.00), (3, 1, 21, 'meal', 'Curitiba', 131.25),
    (5, 1, 6, 'meal', 'Belém', 175.00), (5, 1, 6, 'hotel', 'Belém', 340.00),
    (6, 1, 17, 'meal', 'Belém', 64.30), (8, 1, 12, 'taxi', 'São Paulo', 58.70),
    (7, 1, 24, 'flight', 'Recife', 2380.00), (2, 2, 11, 'meal', 'Brasília', 162.40),
    (4, 2, 19, 'flight', 'São Paulo', 1490.00), (8, 2, 26, 'meal', 'Recife', 110.00)
)
INSERT INTO expenses (employee_id, spent_on, category, city, amount)
SELECT employee_id, date('{today}', 'start of month', -months_ago || ' months', (day - 1) || ' days'),
    category, city, amount
FROM spent;

INSERT INTO clients VALUES (1, 'Tatu Orbital', 'Brazil'), (2, 'Moon Cheese Dairy', 'United States');
INSERT INTO invoices VALUES
    (1, 1, 250000.00, 'paid'), (2, 1, 125000.00, 'open'), (3, 2, 48000.00, 'paid'), (4, 2, 52500.50, 'open');
