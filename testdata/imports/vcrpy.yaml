interactions:
- request:
    body: grant_type=refresh_token&refresh_token=SECRET-REFRESH&client_secret=SECRET-CLIENT
    headers:
      Content-Type:
      - application/x-www-form-urlencoded
    method: POST
    uri: https://login.example.com/token
  response:
    body:
      string: '{"access_token": "SECRET-ACCESS", "expires_in": 3599}'
    headers: {}
    status:
      code: 200
      message: OK
- request:
    body: '{"model":"m","stream":true,"messages":[{"role":"user","content":"Hi"}]}'
    headers:
      x-api-key:
      - !!binary |
        U0VDUkVULUtFWQ==
    method: POST
    uri: https://api.example.com/v1/chat/completions
  response:
    body:
      string: !!binary |
        H4sIAAAAAAACA82OQWrDMBBF9z6F+WthWkKhaFla6Co5QDBBkSa1GnnGRGNoCTpQztGLVd54033b
        3cz84f0XnDrbXhEDLPw9DOT4Tl6XbXDaeRmnRBqFOz/MfK4PowRKNR/r7AeJnjLsviI40AfsnUHN
        1cFe4YWVeIG9UkqCYnCKHPNwuJDLwrA8p1T60jThl0RM693p69b9B5f26ZP+zONnL7LKhNIbzNm9
        0eI6XWqFHlTOxBX0UKFr53rdGKioS+vhsazy++fd9qVvmm+tm2QZaAIAAA==
    headers:
      Content-Type:
      - text/event-stream
      Transfer-Encoding:
      - chunked
    status:
      code: 200
      message: OK
version: 1
