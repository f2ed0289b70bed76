---
version: 2
interactions:
    - id: 0
      request:
        proto: HTTP/1.1
        body: '{"model":"m","stream":true,"messages":[{"role":"user","content":"Hi"}]}'
        headers:
            Authorization:
                - Bearer SECRET-TOKEN
        url: https://api.example.com/v1/chat/completions
        method: POST
      response:
        proto: HTTP/2.0
        body: |+
            data: {"id":"c1","object":"chat.completion.chunk","model":"m","choices":[{"index":0,"delta":{"content":"Hello"},"finish_reason":null}]}

            data: {"id":"c1","object":"chat.completion.chunk","model":"m","choices":[{"index":0,"delta":{"content":", café."},"finish_reason":null}]}

            data: {"id":"c1","object":"chat.completion.chunk","model":"m","choices":[{"index":0,"delta":{"content":" Bye"},"finish_reason":null}]}

            data: {"id":"c1","object":"chat.completion.chunk","model":"m","choices":[{"index":0,"delta":{},"finish_reason":"stop"}],"usage":{"prompt_tokens":5,"completion_tokens":3,"total_tokens":8}}

            data: [DONE]

        headers:
            Content-Type:
                - text/event-stream
        status: 200 OK
        code: 200
        duration: 40ms
