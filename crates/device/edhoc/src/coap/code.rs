use core::fmt;

/// A request's method or a response's status (RFC 7252, section 12.1).
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Code(pub u8);

macro_rules! codes {
    ($($name:ident = $class:literal, $detail:literal, $text:literal;)*) => {
        impl Code {
            $(#[doc = concat!($text, ".")] pub const $name: Self = Self($class << 5 | $detail);)*

            fn name(self) -> Option<&'static str> {
                match self {
                    $(Self::$name => Some($text),)*
                    _ => None,
                }
            }
        }
    };
}

codes! {
    EMPTY = 0, 0, "Empty";
    GET = 0, 1, "GET";
    POST = 0, 2, "POST";
    PUT = 0, 3, "PUT";
    DELETE = 0, 4, "DELETE";
    FETCH = 0, 5, "FETCH";
    CREATED = 2, 1, "Created";
    DELETED = 2, 2, "Deleted";
    CHANGED = 2, 4, "Changed";
    CONTENT = 2, 5, "Content";
    CONTINUE = 2, 31, "Continue";
    BAD_REQUEST = 4, 0, "Bad Request";
    UNAUTHORIZED = 4, 1, "Unauthorized";
    BAD_OPTION = 4, 2, "Bad Option";
    FORBIDDEN = 4, 3, "Forbidden";
    NOT_FOUND = 4, 4, "Not Found";
    METHOD_NOT_ALLOWED = 4, 5, "Method Not Allowed";
    NOT_ACCEPTABLE = 4, 6, "Not Acceptable";
    INCOMPLETE = 4, 8, "Request Entity Incomplete";
    CONFLICT = 4, 9, "Conflict";
    TOO_LARGE = 4, 13, "Request Entity Too Large";
    UNSUPPORTED_FORMAT = 4, 15, "Unsupported Content-Format";
    TOO_MANY_REQUESTS = 4, 29, "Too Many Requests";
    INTERNAL_ERROR = 5, 0, "Internal Server Error";
    UNAVAILABLE = 5, 3, "Service Unavailable";
    GATEWAY_TIMEOUT = 5, 4, "Gateway Timeout";
}

impl Code {
    /// Whether this is a method.
    pub const fn is_request(self) -> bool {
        matches!(self.0, 1..32)
    }

    /// Whether this is a method that only retrieves: GET (section 5.1) or FETCH (RFC 8132).
    pub const fn is_safe(self) -> bool {
        matches!(self, Self::GET | Self::FETCH)
    }

    /// Whether this is a status, of class 2, 4 or 5.
    pub const fn is_response(self) -> bool {
        matches!(self.0 >> 5, 2 | 4 | 5)
    }

    /// Whether this is a status of class 2.
    pub const fn is_success(self) -> bool {
        self.0 >> 5 == 2
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (class, detail) = (self.0 >> 5, self.0 & 31);
        match self.name() {
            Some(name) if class == 0 => f.write_str(name),
            Some(name) => write!(f, "{class}.{detail:02} {name}"),
            None => write!(f, "{class}.{detail:02}"),
        }
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
