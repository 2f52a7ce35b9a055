//! Plain arithmetic, for `calculate(text)`.

const MAX_DEPTH: usize = 100;
const MAX_EXPONENT: f64 = 8.0;

pub fn calculate(text: &str) -> Option<f64> {
    let mut parser = ArithmeticParser { rest: text, depth: 0 };
    parser.sum().filter(|value| value.is_finite() && parser.rest.trim().is_empty())
}

struct ArithmeticParser<'a> {
    rest: &'a str,
    depth: usize,
}

impl ArithmeticParser<'_> {
    /// Skips `symbol` if it comes next, and says whether it did.
    fn eat(&mut self, symbol: &str) -> bool {
        self.rest = self.rest.trim_start();
        let Some(rest) = self.rest.strip_prefix(symbol) else { return false };
        self.rest = rest;
        true
    }

    fn sum(&mut self) -> Option<f64> {
        let mut total = self.product()?;
        loop {
            if self.eat("+") {
                total += self.product()?;
            } else if self.eat("-") {
                total -= self.product()?;
            } else {
                return Some(total);
            }
        }
    }

    fn product(&mut self) -> Option<f64> {
        let mut product = self.signed()?;
        loop {
            if self.eat("*") {
                product *= self.signed()?;
            } else if self.eat("/") {
                product /= self.signed().filter(|divisor| *divisor != 0.0)?;
            } else {
                return Some(product);
            }
        }
    }

    fn signed(&mut self) -> Option<f64> {
        self.depth += 1;
        let value = if self.depth > MAX_DEPTH {
            None
        } else if self.eat("-") {
            self.signed().map(|value| -value)
        } else if self.eat("+") {
            self.signed()
        } else {
            self.power()
        };
        self.depth -= 1;
        value
    }

    fn power(&mut self) -> Option<f64> {
        let base = if self.eat("(") {
            let inner = self.sum()?;
            if !self.eat(")") {
                return None;
            }
            inner
        } else {
            let rest = self
                .rest
                .trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
            let digits = &self.rest[..self.rest.len() - rest.len()];
            self.rest = rest;
            digits.parse().ok()?
        };
        if !self.eat("**") {
            return Some(base);
        }
        Some(libm::pow(base, self.signed().filter(|exponent| exponent.abs() <= MAX_EXPONENT)?))
    }
}
